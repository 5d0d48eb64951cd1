# The programs of BackBench's container sandbox. BackBench adds its own files as a layer on top.
ARG BASE=debian:trixie-slim
FROM ${BASE}

# The shell's programs, the desktop's, and Node.js 20 or later for Playwright's driver.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        curl git jq procps python3 sqlite3 xz-utils \
        chromium fonts-dejavu-core fonts-inter jwm xdotool xterm xvfb \
        nodejs \
    && rm -rf /var/lib/apt/lists/*

# The sandbox's /var starts empty. Without this cache, every desktop would read every font.
RUN cp -a /var/cache/fontconfig /etc/fonts/cache

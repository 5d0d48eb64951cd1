"""The same as `reward-model train`."""

import sys

from reward_model.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])

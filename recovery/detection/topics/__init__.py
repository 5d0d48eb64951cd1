"""The rules, one topic a module. Each loads only when a call that it covers appears."""

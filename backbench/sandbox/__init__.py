"""The isolated machine in which a trial takes place."""

"""Using a web page as a person would, to judge whether it works."""

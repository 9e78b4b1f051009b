"""The user's own graphs. Each format is read into tables, which then take one path."""

"""Opening and saving files, and matching names. Nothing here knows what a study is."""

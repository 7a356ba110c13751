"""The application for participants, and the data that it collects."""

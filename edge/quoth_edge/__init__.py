"""Audio to speaker-labelled text records, on the device."""

"""The reference and each verdict, as pure functions of measurements."""

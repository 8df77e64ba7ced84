"""The keyed JSON items behind `MementoStore`."""

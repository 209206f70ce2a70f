"""Commands and wording, written once for all channels."""

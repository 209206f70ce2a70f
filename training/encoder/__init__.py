"""Builds the sentence encoder in engine/meaning/model/."""

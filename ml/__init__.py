"""The science of Tierce: arrays in, arrays out, and no Django."""

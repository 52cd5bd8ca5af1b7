"""Listings and manual pages that are generated from the registries."""

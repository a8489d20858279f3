"""Checks that need the model beside its fit."""

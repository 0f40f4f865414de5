"""Tests of a reference: would it mark rightly, and has it changed?"""

"""Generative or discriminative classifier, at your sample size?"""

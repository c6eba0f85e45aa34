"""The published systems as their authors describe them: AdaBoost, Haar features and eigenfaces."""

"""Commands that set a project up: init, add-service, doctor and demo."""

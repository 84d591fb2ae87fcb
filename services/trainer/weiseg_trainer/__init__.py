"""The trainer: statistics, networks, the CRF, export, simulation, jobs and the model store."""

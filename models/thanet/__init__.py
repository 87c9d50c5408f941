"""THA-Net, the time-aware hierarchical attention network, on packed days."""

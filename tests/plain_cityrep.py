"""CityRep's probe as its protocol words it, with torch's own loader and autograd."""

import copy

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def _tensors(places):
    vectors = torch.nn.functional.normalize(torch.tensor(places.vectors()))
    labels = torch.tensor(places.labels)
    return TensorDataset(vectors, labels.long() if places.classes else labels.float()[:, None])


def plain_fit(data, most_epochs=100):
    """Return the network with its best weights, and each epoch's validation loss."""
    train = DataLoader(_tensors(data.train), 512, shuffle=True)
    validation = DataLoader(_tensors(data.validation), 512)
    criterion = nn.CrossEntropyLoss() if data.train.classes else nn.MSELoss()
    torch.manual_seed(data.seed)
    network = nn.Sequential(nn.Linear(sum(data.widths), 1024), nn.ReLU(), nn.Linear(1024, len(data.train.classes) or 1))
    optimiser = torch.optim.Adam(network.parameters(), 0.001)
    losses = []
    for epoch in range(most_epochs):
        for inputs, labels in train:
            optimiser.zero_grad()
            criterion(network(inputs), labels).backward()
            optimiser.step()
        with torch.no_grad():
            losses.append(np.mean([criterion(network(inputs), labels).item() for inputs, labels in validation]))
        if np.argmin(losses) == epoch:
            best = copy.deepcopy(network)
        if epoch - np.argmin(losses) >= 10:
            break
    return best, losses

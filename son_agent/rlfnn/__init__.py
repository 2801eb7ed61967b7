"""RL-FNN: a fuzzy neural network with cooperative Q-learning (Fan, Tian and Sengul, 2014)."""

"""Fill the kernel cache while the test dependencies install, so that the test processes do not each compile it."""

import gymnasium

import agents
import fitting
from experiments.analysis import player_metrics
from experiments.simulation import simulate
from fourinarow_env import GYM_ID, BatchedEnv, Board, play_games

AGENT_NAMES = ("cognitive", "extended", "stopping_rule", "fixed_depth", "mcts", "mcts_myopic", "alphabeta", "alphazero")

for agent_name in AGENT_NAMES:
    play_games(agents.make(agent_name), agents.Random(), 1)
player_metrics(agents.Cognitive(), searches=1)
agents.solve([Board.from_moves(range(4))], max_nodes=1)

BatchedEnv(1).step([0])
env = gymnasium.make(GYM_ID, seat="black")
env.reset()
env.step(0)

trials = simulate(agents.Random(), agents.Random(), 1, progress=False).trials
settings = fitting.Settings(particles=64, final_repeats=1)
fitting.fit(trials.select("first"), prior="humans", settings=settings, jobs=1, progress=False)

"""The names of the columns and models in the `model_fits_*.csv` tables that the authors published on OSF."""

# The thesis's build runs floor(1 / value) iterations, which is one fewer than the later tools.
INVERSE_ITERATIONS_COLUMN = "inverse iteration number"

OSF_PARAMETERS = {
    "stopping probability": "stop_probability",
    "feature drop rate": "drop_rate",
    "active scaling constant": "passive_scale",
    "center weight": "w_center",
    "connected 2-in-a-row weight": "w_connected",
    "unconnected 2-in-a-row weight": "w_unconnected",
    "3-in-a-row weight": "w_three",
    "4-in-a-row weight": "w_four",
    "exploration constant": "exploration",
    "branching factor": "branching",
    "horizontal-vertical scaling": "vertical_scale",
    "horizontal-diagonal scaling": "diagonal_scale",
    "horizontal feature drop rate": "drop_horizontal",
    "vertical feature drop rate": "drop_vertical",
    "diagonal feature drop rate": "drop_diagonal",
    "triangle weight": "w_triangle",
    "connected 2-in-a-row drop rate": "drop_connected",
    "unconnected 2-in-a-row drop rate": "drop_unconnected",
    "3-in-a-row drop rate": "drop_three",
    "4-in-a-row drop rate": "drop_four",
    "opponent scaling constant": "opponent_scale",
}

# "Optimal weights" is absent because its table does not contain the weights.
OSF_MODELS = {
    "Main model": "main",
    "No value noise": "no_value_noise",
    "No feature drop": "no_feature_drop",
    "No pruning": "no_pruning",
    "No tree": "no_tree",
    "No active scaling": "no_active_scaling",
    "No center": "no_center",
    "No connected 2-in-a-row": "no_connected",
    "No unconnected 2-in-a-row": "no_unconnected",
    "No 3-in-a-row": "no_three",
    "No 4-in-a-row": "no_four",
    "MCTS": "mcts_myopic",
    "Tile dropping": "tile_dropping",
    "Fixed iterations": "fixed_iterations",
    "Fixed depth": "fixed_depth",
    "Fixed branching": "fixed_branching",
    "Orientation-dependent weights": "orientation_weights",
    "Orientation-dependent dropping": "orientation_dropping",
    "Type-dependent dropping": "type_dropping",
    "Triangle": "triangle",
    "Opponent scaling": "opponent_scaling",
}

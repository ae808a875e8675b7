"""The named agents. To add one, write its trainer in a file of its own (see `declaring`), and give it a line here.

A line holds only what `rltoolkit list` shows, so that listing imports no agent: its name, what it is given, its
default cap on steps, where its trainer is within this folder's parent, and a summary.
"""

from rltoolkit.agents.catalog.kind import Kind

# fmt: off
_TABLE = (
    Kind("value-iteration", "model", 0, "exact:value_iteration", "Sweeps the Bellman equation"),
    Kind("policy-iteration", "model", 0, "exact:policy_iteration", "Evaluates and improves a policy"),
    Kind("best-planner", "simulator", 0, "planners:best_planner", "Tries LQR, a grid and MPC, and keeps the best"),
    Kind("mpc", "simulator", 0, "planners:mpc", "Plans ahead in the simulator at every step"),
    Kind("discretized", "simulator", 0, "planners:discretized", "Solves a grid of states exactly"),
    Kind("fitted-value-iteration", "simulator", 0, "planners:fitted_value_iteration",
         "Fits a value function to sampled states"),
    Kind("learned-model", "samples", 2000, "model_based.presets:automatic",
         "Learns a model, and chooses its form and its planner"),
    Kind("learned-linear", "samples", 1000, "model_based.presets:linear", "Learns s' = A s + B a, and plans in it"),
    Kind("model-based", "samples", 1000, "model_based.presets:nonlinear",
         "Acts, fits any model, and plans in it with any planner"),
    Kind("learned-tabular", "samples", 20_000, "tabular.counting:train", "Counts transitions, and solves the estimate"),
    Kind("lqr", "samples", 500, "model_based.presets:lqr", "Learns s' = A s + B a, and regulates it"),
    Kind("fitted-q", "samples", 20_000, "fitted_q:train", "Fits Q to the transitions so far"),
    Kind("q-learning", "samples", 200_000, "model_free.action_values:q_learning", "Off-policy temporal differences"),
    Kind("sarsa", "samples", 200_000, "model_free.action_values:sarsa", "On-policy temporal differences"),
    Kind("expected-sarsa", "samples", 200_000, "model_free.action_values:expected_sarsa",
         "SARSA, averaged over the next action"),
    Kind("double-q-learning", "samples", 500_000, "model_free.action_values:double_q_learning",
         "Q-learning with two tables, against maximisation bias"),
    Kind("monte-carlo", "samples", 500_000, "model_free.action_values:monte_carlo",
         "Averages the returns of whole episodes"),
    Kind("dyna-q", "samples", 200_000, "model_free.action_values:dyna_q", "Q-learning, with replay from a model"),
    Kind("sarsa-lambda", "samples", 100_000, "model_free.sarsa_lambda:train",
         "SARSA with eligibility traces, on a table or tiles"),
    Kind("reinforce", "samples", 500_000, "model_free.reinforce:train", "Monte Carlo policy gradient"),
    Kind("td-lambda", "samples", 200_000, "model_free.prediction:train", "Learns only the values of a given policy"),
    Kind("random", "samples", 0, "random_play:train", "Acts at random"),
    Kind("ppo", "samples", 100_000, "deep.algorithms:ppo", "Stable-Baselines3's PPO"),
    Kind("dqn", "samples", 50_000, "deep.algorithms:dqn", "Stable-Baselines3's DQN"),
    Kind("a2c", "samples", 100_000, "deep.algorithms:a2c", "Stable-Baselines3's A2C"),
    Kind("sac", "samples", 20_000, "deep.algorithms:sac", "Stable-Baselines3's SAC"),
    Kind("td3", "samples", 20_000, "deep.algorithms:td3", "Stable-Baselines3's TD3"),
)
# fmt: on

KINDS = {kind.name: kind for kind in _TABLE}

sentences: [8936, 2012]
citations: 350
seeds: [0, 1, 2]
rounds: 45
rows: 40000
instances: 8000
records: 40000
variables: 10000000
first_results: [import alcore, Perceptron on a Chain, CRF on a Chain, ask on a Chain, "simulate, synthetic"]
turns: 3
goal: 0.936

sentences: [8936, 2012]
headers: [500, 435]
citations: 350
seeds: [0, 1, 2]
rounds: 45
rows: 40000
instances: 8000
records: 40000
variables: 10000000
first_results: [importing the libraries, Perceptron on a Chain, CRF on a Chain, ask on a Chain, "simulate, synthetic"]
turns: 3

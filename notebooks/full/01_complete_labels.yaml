kappas: [0, 0.3]
n: 10000
folds: 5
every: 1
queries: [random, global, mean_local_c, min_local_c]
update: thick
bias: false
beam: 0
seed: 0
seeds: []

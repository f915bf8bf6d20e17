kappas: [0, 0.3, 1]
n: 10000
folds: 5
every: 1
queries: [random, local, local_c]
update: thick
bias: false
beam: 0
seed: 0
seeds: []

corpus: wsj
test_corpus: ""
instance: sentence
n_train: 1500
n_test: 301
seeds: [0]
update: thick
beam: 0

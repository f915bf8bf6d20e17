corpora: [wikigold, anem, spanish, dutch, uner, cora]
pretrained: true
words: 0
minutes: 40
trust: 0.1
answers: [10, 20, 30, 40, 50, 75, 100, 125, 150, 175, 200, 225, 250, 275, 300, 350, 400, 450, 500, 600, 700, 850, 1000]
answers_without_encoder: []
rare: [anem_types]
seeds: [0, 1, 2, 3, 4]
fine_tuning: [1500, 3000]
roles: [400, 150]

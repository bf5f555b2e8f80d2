# The barley study's protocol on the real Steptoe x Morex lines. `make reproduce` gets the data and runs this.
data:
  genotypes: ../data/barley/genotypes.csv
  phenotypes: ../data/barley/phenotypes.csv
  map: ../data/barley/map.csv
  traits: [amylase, diapow, malt, hddate, height, lodging, protein, yield]
seed: 1
ranks: 5
beta: 1.0
cv: {folds: 10, inner_folds: 10, repeats: 1}
grid: {C: [0.01, 0.1, 1, 10, 100], epsilon: [0.1, 0.75, 1.75]}

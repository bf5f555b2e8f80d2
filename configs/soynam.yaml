# The second job of docs/tutorial.md on the real SoyNAM. `python scripts/get_data.py soynam` gets the data.
data:
  genotypes: ../data/soynam/genotypes.csv.gz
  phenotypes: ../data/soynam/plots.csv.gz
  map: ../data/soynam/map_cM_rough.csv
  traits: [yield, protein, maturity]
choose:  # an example of a goal
  weights: {yield: 1, protein: 100}
  limits: [maturity<=130]
  checks: [IA3023]
  progeny: ril

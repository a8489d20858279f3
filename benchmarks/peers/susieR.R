# Rscript susieR.R DATA {defaults,tuned}
# Prints the processor seconds, then the inclusion probabilities, gene after gene. Credible sets are left out.
library(susieR)
arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
x <- t(x)

effects <- 5 # fewer than 1% of the simulated genes have more
fit <- switch(arguments[2],
  defaults = function(g) susie(x, y[g, ], prior_weights = prior[g, ], coverage = NULL),
  # The null weight gives the gene its expected number of regulators. With the effects' variance left at its default
  # and not estimated from 12 samples, susie is both faster and more accurate.
  tuned = function(g) {
    expected <- sum(prior[g, ])
    susie(x, y[g, ],
      L = effects, prior_weights = prior[g, ] / expected, null_weight = 1 - expected / effects,
      estimate_prior_variance = FALSE, coverage = NULL
    )
  }
)

inclusion <- function(g) susie_get_pip(fit(g))

for (g in 1:3) inclusion(g) # loads and compiles
took <- system.time(probabilities <- sapply(seq_len(nrow(y)), inclusion))
cat(took[["user.self"]] + took[["sys.self"]], probabilities)

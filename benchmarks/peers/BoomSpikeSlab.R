# Rscript BoomSpikeSlab.R DATA {defaults,tuned} WARM_UP DRAWS
# Prints the processor seconds, then two chains' inclusion probabilities, gene after gene.
suppressMessages(library(BoomSpikeSlab))
arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
warm_up <- as.integer(arguments[3])
draws <- as.integer(arguments[4])
x <- t(x)

noise <- sqrt(0.2 / 3)
gene_prior <- switch(arguments[2],
  defaults = function(g) SpikeSlabPrior(x, y[g, ], prior.inclusion.probabilities = prior[g, ]),
  # The simulation's noise prior, and a normal slab with about the mean and variance of its repressing effects.
  tuned = function(g) SpikeSlabPriorDirect(rep(-0.7 * noise, ncol(x)), diag(ncol(x)) / 0.7^2, prior[g, ], 3, noise)
)

inclusion <- function(g, chain) {
  response <- y[g, ]
  fit <- lm.spike(response ~ x - 1, warm_up + draws, prior = gene_prior(g), ping = 0, seed = 2 * g + chain)
  colMeans(fit$beta[warm_up + seq_len(draws), ] != 0)
}

for (g in 1:3) inclusion(g, 1) # loads and compiles
took <- system.time(chains <- lapply(1:2, function(chain) sapply(seq_len(nrow(y)), inclusion, chain)))
cat(took[["user.self"]] + took[["sys.self"]], unlist(chains))

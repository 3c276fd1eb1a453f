# Refreshes the rows of brms_priors.json from brms. Run it in this folder.
library(brms)
i <- 1:120
u <- function(step) ((i * i * step) %% 1009 + 0.5) / 1009
pick <- function(step, labels) labels[floor(u(step) * length(labels)) + 1]
d <- data.frame(
  x = 4 * u(37) - 2, z = 3 * u(101), w = 0.5 + u(211), se = 0.2 + 0.3 * u(307), f = pick(401, c("a", "b", "c")),
  h = pick(503, c("u", "v")), g = pick(601, letters[9:14]), g2 = pick(701, letters[9:14]), o = pick(809, 1:4),
  r = pick(907, 1:4), cat = pick(53, c("A x", "B-1", "C_2")), t = (i - 1) %/% 4, series = letters[16 + i %% 4],
  p = u(457), b = pick(557, 0:1), count = pick(653, 0:6), m1 = pick(757, 0:4), m2 = pick(857, 0:4), m3 = pick(953, 1:4)
)
d <- transform(
  d,
  y = 30 + 10 * x + 8 * sin(2 * z) + 12 * (u(149) - 0.5), y2 = z + 3 * u(251), pos = exp(1 + 0.4 * x + 2 * u(353)),
  n = m1 + m2 + m3
)
one <- function(text) do.call(bf, c(lapply(strsplit(text, "; ")[[1]], as.formula), nl = grepl("; a ", text)))
lines <- sapply(jsonlite::read_json("brms_priors.json"), function(case) {
  parts <- lapply(strsplit(case$model, ";; ")[[1]], one)
  formula <- if (length(parts) > 1) mvbf(flist = parts, rescor = FALSE) else parts[[1]]
  family <- if (grepl("(", case$family, fixed = TRUE)) eval(str2lang(case$family)) else case$family
  rows <- as.data.frame(default_prior(formula, d, family))
  case$rows <- I(with(rows, paste(class, coef, group, resp, dpar, nlpar, prior, sep = "|")))
  jsonlite::toJSON(case, auto_unbox = TRUE)
})
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "brms_priors.json")

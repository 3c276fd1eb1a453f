# Writes brms_bases.json: brms 2.23's bases, learned on 150 earthquakes, at two of those rows and two beyond them.
library(brms)
d <- transform(quakes[1:150, ], deep = factor(depth > 300))
new <- d[1:4, ]
new[3:4, c("lat", "long", "depth", "mag")] <- list(c(-39, -9), c(190, 164), c(10, 700), c(3.9, 6.3))
terms <- c(
  "s(depth)", "s(mag, k = 3)", "s(lat, long)", "s(lat, long, mag)", "s(depth, bs = 'cr')", "s(depth, bs = 'cc', k = 6)",
  "s(depth, by = deep)", "s(depth, by = mag)", "s(depth, by = mag, bs = 'cr')", "t2(depth)", "t2(lat, depth)",
  "t2(lat, depth, bs = c('tp', 'cc'), k = c(4, 6))", "t2(lat, depth, mag, k = 4)", "t2(lat, depth, by = mag)"
)
on_new <- function(term, ...) {
  fit <- brm(reformulate(term, "stations"), d, empty = TRUE, ...)
  found <- standata(fit, newdata = new)
  list(fixed = unname(found$Xs), grams = unname(lapply(found[grep("^Zs", names(found))], tcrossprod)))
}
smooths <- sapply(terms, on_new, simplify = FALSE)
smooths$period <- on_new("s(depth, bs = 'cc', k = 6)", knots = list(depth = c(0, 690)))
smooths$cubic_knots <- on_new("s(depth, bs = 'cr', k = 4)", knots = list(depth = c(100, 200, 400, 600)))
smooths$thin_knots <- on_new("s(depth, k = 5)", knots = list(depth = seq(50, 650, by = 50)))
terms <- c(
  "gp(depth, k = 4)", "gp(mag, k = 3, c = 2, gr = FALSE)", "gp(mag, k = 3, scale = FALSE)", "gp(I(mag / 9), k = 3, scale = FALSE)",
  "gp(lat, long, k = 2)", "gp(lat, long, k = 2, iso = FALSE)", "gp(I(exp(mag)), I(-2 * stations), k = 2)"
)
gps <- sapply(terms, simplify = FALSE, function(term) {
  model <- reformulate(term, "stations")
  found <- standata(model, d)
  rows <- if (is.null(found$Jgp_1)) 1:3 else found$Jgp_1[1:3]
  list(rows = found$Xgp_1[rows, ], frequencies = found$slambda_1, priors = I(grep("inv_gamma", default_prior(model, d)$prior, value = TRUE)))
})
writeLines(jsonlite::toJSON(list(smooths = smooths, gps = gps), digits = I(11)), "brms_bases.json")

# Writes brms_designs.json, the model matrices that brms gives for awkward formulas: Rscript brms_designs.R
d <- data.frame(
  y = c(1, 2, NA, 4, 5, 6, 3, 2, 8, 1, 3, 4), x = c(1, 2, 30, 4, 5, 7, 3, 9, 8, 6, 2.5, 3.5),
  z = c(2, NA, 1, 5, 3, 2, 7, 1, 2, 4, 6, 1), f = rep(c("a", "b", "c"), 4), g = rep(c("u", "v"), each = 6),
  l = rep(c(TRUE, FALSE), 6), k = rep(c(1, 2, 30), each = 4), o = ordered(rep(1:6, 2)),
  w = rep(c("a b", "x-y/z", "m(1,2]", "p&%$#@!?<>=~'{}|;_.:*^+"), 3)
)
sides <- c(
  "0 + Intercept + f", "0 + Intercept + f:g", "0 + Intercept + f*x", "0 + x + f + g", "0 + x:f + g", "0 + x:f + x:g",
  "0 + x + x:f", "f:g", "f/x", "f/g", "x + f:x", "g:f + f + g", "(f + g + x)^2", "f*g - f", "x %in% f", "(l + g)/x",
  "(f + g) %in% l", "x:z + f:x", "f:g + g:l", "(x + z):(f + g)", "(x + z + l + g)^3", "x - 1 + 1", "-1 + x",
  "x - (z - 1)", "x + z - x + x", "l", "0 + l", "I(x > 3)", "o", "0 + o", "w", "factor(k)", "factor(l)",
  "scale(x)", "scale(z)", "scale(x, scale = FALSE) + scale(z, center = FALSE)", "scale(x, 2, 4)", "scale(log(x))",
  "I(x - mean(x))", "I((z - median(z, na.rm = TRUE))/sd(z, na.rm = TRUE))", "I(x/max(x) + min(x) * var(x)/sum(x))",
  "I(x > quantile(x, 0.3))", "poly(x, 3)", "poly(x, 1)", "poly(x, 2, raw = TRUE)", "poly(x, degree = 2):g",
  "cut(k, 2)", "cut(z, 3, labels = FALSE)", "cut(x, c(0, 2.5, 6, Inf))", "cut(x, c(0, 4, 50), c('lo', 'hi'))",
  "cut(x, c(1, 4, 30), right = FALSE, include.lowest = TRUE)", "cut(x, quantile(x, 0:3/3), include.lowest = TRUE)",
  "relevel(factor(f), ref = 'b')", "relevel(factor(f), 3)", "factor(f, levels = c('c', 'a', 'b'))", "ordered(k)",
  "factor(f, labels = c('A', 'B', 'A'))", "factor(o, ordered = FALSE)", "interaction(f, g)", "ifelse(x > 3, 'hi', 'lo')",
  "ifelse(x > 3, log(x - 3), 0)", "I(f == 'a') + I(f != 'b') + I(o > 2)", "I(f %in% c('a', 'b')) + I(k %in% 1:2)",
  "I(x >= 2 & x <= 5)", "as.numeric(o) + as.integer(x) + as.numeric(l) + as.logical(k - 1)",
  "I(x/1e5) + I(x * 1e-4) + I(x * 0.001) + I(x * 123456) + I(-x %% 2) + I(-x %/% 2) + I(x**2) + I(-2^-x)",
  "log(x, 3) + log2(x) + log10(x) + log1p(x) + exp(-x) + expm1(z) + sqrt(x) + abs(x - 4) + sign(x - 4)",
  "round(x) + round(x/20, 1) + round(x * 10, -1) + floor(-x) + ceiling(x) + trunc(-x)",
  "sin(x) + cos(x) + tan(x) + tanh(x) + plogis(x, 2, 3) + qlogis(x/40) + pnorm(x, sd = 4) + qnorm(x/40, 1)",
  "pmin(x, z, 4) + pmax(x, 3)", "x + offset(z) + offset(log(x))"
)
json <- function(x) jsonlite::toJSON(x, digits = I(12), na = "null")
cases <- vapply(sides, function(side) {
  made <- suppressWarnings(brms::standata(as.formula(paste("y ~", side)), d))
  case <- list(names = colnames(made$X), columns = t(unname(made$X[, , drop = FALSE])), offset = c(made$offsets))
  paste0(json(jsonlite::unbox(paste("y ~", side))), ":", json(Filter(length, case)))
}, "")
data <- json(as.list(transform(d, o = as.integer(o))))
writeLines(c(paste0('{"data":', data, ',"cases":{'), paste(cases, collapse = ",\n"), "}}"), "brms_designs.json")

# Writes r_splines.json: R's bs() and ns(), learned on the cars data, at speeds within and beyond it, with brms's names.
library(splines)
terms <- c(
  "bs(speed)", "bs(speed, df = 5)", "bs(speed, degree = 1)", "bs(speed, df = 5, degree = 2, intercept = TRUE)",
  "bs(speed, knots = c(15, 10), Boundary.knots = c(0, 30))", "bs(speed, df = 5, Boundary.knots = c(8, 20))",
  "bs(pmax(speed, 14), df = 6)", "ns(speed)", "ns(speed, 2)", "ns(speed, 3)", "ns(speed, df = 6)",
  "ns(speed, df = 4, intercept = TRUE)", "ns(speed, knots = 12, Boundary.knots = c(8, 20))", "ns(pmin(speed, 17), df = 4)"
)
figures <- sapply(terms, simplify = FALSE, function(term) {
  model <- reformulate(term, "dist")
  rows <- model.matrix(delete.response(terms(lm(model, cars))), data.frame(speed = c(1, 4, 16.5, 25, 32)))
  list(names = I(colnames(brms::standata(model, cars)$X)[-1]), rows = unname(rows[, -1, drop = FALSE]))
})
writeLines(jsonlite::toJSON(figures, digits = I(13)), "r_splines.json")

# Write brms's Stan program and data into each workload's folder: Rscript stan_programs.R FOLDER...
suppressMessages(library(brms))

write_program <- function(folder) {
  model <- jsonlite::read_json(file.path(folder, "model.json"))
  parts <- lapply(model$formulas, function(text) do.call(bf, c(list(as.formula(text)), model$options)))
  formula <- if (length(parts) == 1) parts[[1]] else do.call(mvbf, c(parts, rescor = FALSE))
  family <- if (grepl("(", model$family, fixed = TRUE)) eval(str2lang(model$family)) else brmsfamily(model$family)
  priors <- Reduce(`+`, lapply(model$priors, function(each) do.call(set_prior, each)))
  arguments <- list(formula, read.csv(file.path(folder, "data.csv")), family = family, prior = priors)
  data <- lapply(unclass(do.call(standata, arguments)), function(x) if (is.logical(x)) x + 0L else x)
  jsonlite::write_json(
    data, file.path(folder, "stan.json"),
    auto_unbox = TRUE, digits = NA, factor = "integer", na = "string"
  )
  writeLines(do.call(stancode, arguments), file.path(folder, "model.stan"))
}

for (folder in commandArgs(TRUE)) {
  tryCatch(
    suppressMessages(write_program(folder)),
    error = function(error) message("brms wrote no program for ", basename(folder), ": ", conditionMessage(error))
  )
}

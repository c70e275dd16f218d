# Fit C5.0 rules on one CSV file and score them on another. Prints JSON.
# usage: Rscript c50.R TRAIN.csv TEST.csv
suppressPackageStartupMessages({
  library(C50)
  library(data.table)
})

files <- commandArgs(trailingOnly = TRUE)
parts <- lapply(files, fread, na.strings = "")
in_training <- rep(c(TRUE, FALSE), vapply(parts, nrow, 0L))
cells <- rbindlist(parts)
rm(parts)

# C5.0 trips over punctuation in category names, so they are numbered.
as_input <- function(column) if (is.character(column)) factor(match(column, sort(unique(column)))) else as.double(column)
inputs <- data.frame(lapply(cells[, -ncol(cells), with = FALSE], as_input))
target <- as_input(as.character(cells[[ncol(cells)]]))
rm(cells)

started <- Sys.time()
model <- C5.0(inputs[in_training, ], target[in_training], rules = TRUE)
seconds <- as.double(Sys.time() - started, units = "secs")
accuracy <- mean(predict(model, inputs[!in_training, ]) == target[!in_training])
conditions <- sum(startsWith(strsplit(model$rules, "\n")[[1]], "type="))
cat(sprintf('{"seconds": %f, "accuracy": %f, "conditions": %d}\n', seconds, accuracy, conditions))

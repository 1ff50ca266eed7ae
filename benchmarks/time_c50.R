# Arguments: a CSV file, its training rows, the most runs, the seconds after which to stop, and
# "tree" or "rules".
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1], na.strings = "?", stringsAsFactors = TRUE)
train <- seq_len(as.integer(arguments[2]))
x <- table[-ncol(table)]
y <- table[[ncol(table)]]

# Only the call into C5.0's own code is timed, without R's conversion of the table to text.
times <- c()
timed_call <- function(...) {
  list(...)
  times <<- c(times, system.time(result <- base::.C(...), gcFirst = FALSE)[["elapsed"]])
  result
}
learn <- getS3method("C5.0", "default", envir = asNamespace("C50"))
environment(learn) <- list2env(list(.C = timed_call), parent = asNamespace("C50"))

repeat {
  model <- learn(x[train, ], y[train], rules = arguments[5] == "rules")
  if (length(times) >= as.integer(arguments[3]) || sum(times) >= as.numeric(arguments[4])) break
}
cat(min(times), mean(predict(model, x[-train, ]) == y[-train]), model$size, "\n")

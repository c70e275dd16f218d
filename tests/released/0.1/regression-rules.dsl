# Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.
# A test on a missing value never holds, except `is missing`.
# rmse: the error to expect on the rows that the rule decides. It orders the list.
# rows: how many training rows the rule decided. Neither changes a decision.
rulec 1

predict loss: number

input `debt (share)`: number
input guarantor: boolean
input opened: date

rule r1:
    if `debt (share)` > 0.675
    and (opened <= 2023-08-05 or opened is missing)
    then 1.8682  [rmse 0.676, rows 50]

rule r2:
    if (`debt (share)` > 0.335 or `debt (share)` is missing)
    and (opened <= 2023-08-05 or opened is missing)
    and (guarantor = true or guarantor is missing)
    then 0.66814  [rmse 0.7, rows 20]

rule r3:
    if `debt (share)` <= 0.335
    and guarantor = false
    then 1.108  [rmse 0.706, rows 29]

rule r4:
    if (`debt (share)` > 0.335 or `debt (share)` is missing)
    and opened > 2023-08-05
    then 2.3484  [rmse 0.812, rows 39]

rule r5:
    if `debt (share)` <= 0.335
    then 0.15048  [rmse 0.853, rows 22]

otherwise 1.4589  [rmse 0.816, rows 40]

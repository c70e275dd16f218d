# rulec digest 6a812e8e62f1a631. Once this file is edited rulec will not replace it unasked.
# Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.
# A test on a missing value never holds, except `is missing`.
# rmse: the error to expect on the rows that the rule decides.
# rows: how many training rows the rule decided. Neither changes a decision.
rulec 3

predict loss: number

input income: number
input share: number
input arrears: number

rule r1:
    if income > 58000
    and share <= 57%
    and arrears <= 2
    then 589.3  [rmse 92.7, rows 46]

rule r2:
    if arrears > 1
    and (income < 55000 or income is missing)
    and share > 20%
    then 925.53  [rmse 91.2, rows 53]

rule r3:
    if arrears <= 0
    and share <= 31%
    and (income > 26000 or income is missing)
    then 641.16  [rmse 62.7, rows 46]

otherwise 764.05  [rmse 86.2, rows 155]

"""Every number that tunes a learner, and the sizes of table at which a learner changes its approach.

Users cannot set these; see `options` for what they can. A change here changes the models that are learned.
"""

from typing import Final


class Regimes:
    """By the number of training rows."""

    teacher_on_trial = 2_000  # From here, the teacher is used only if it beats a list learned without it.
    max_taught = 40_000  # Above this there is no teacher, and the search runs in stages of growing size.
    first_stage = 32_768  # The most rows in the first stage. Each later one has four times more.
    max_pooled = 70_000  # Larger stages only vary the rules they have, and draw no more from the pool.
    max_varied_twice = 300_000  # Up to here, they make up for that with a second turn.
    last_stage = 1_500_000  # Rows past this count only in the bins and the facts.
    hold_out_from = 50_000  # From here, some rows are held out to score the final model.
    max_reward_cells = 2**26  # The search holds a number for each row and class.


class HoldOut:
    pruning_share = 1 / 3  # For classic rules and reduced-error pruning.
    test_share, max_test_rows = 0.05, 20_000  # To score the final model of a large table.
    agreement_share, max_agreement_rows = 0.2, 20_000  # To measure agreement with an estimator.


class Trees:
    min_leaf, min_regression_leaf, max_depth = 2, 3, 10_000
    # Leaves grow with the table so that a tree never has many more than this, which bounds its pruning or its file.
    max_leaves, max_ensemble_leaves = 10_000, 25_000
    ensemble_size = 100
    category_rankings = 8  # With many classes, categories are ranked by their share of each of this many in turn.
    min_fraction = 1e-4  # A row shared out more thinly than this is dropped.
    confidence = 0.25  # Of pessimistic estimates, as in C4.5.
    # Each tree of a forest measures permutation importance on about so many predictions, and at least so many rows.
    shuffled_predictions, min_shuffled_rows = 10_000, 20


class Neighbours:
    k, scaling = 5, "min-max"
    distance: Final = "manhattan"
    votes: Final = "distance"


class Pool:
    """The trees that supply candidate rules."""

    trees, trees_on_synthetic, max_depth = 8, 4, 14
    max_rows = 20_000  # For each tree and for its pruning, since candidates are only starting points.
    min_minority_share = 0.05  # Below this, the majority class of a large table is undersampled.
    taught_leaves, min_leaves, max_staged_leaves = 1_000, 200, 500
    rows_per_leaf, synthetic_rows_per_leaf = 500, 10


class Length:
    """What a list costs to read, in comparisons, and what that costs, in rows got right."""

    per_rule, per_extra_value, per_extra_digit = 0.3, 0.6, 0.05
    per_column, per_doubtful_column = 1.0, 4.0  # For its first use: where it is untested, and where it may be noise.
    min_rows, class_rows_per_row = 5, 4  # A rule decides so many real rows, or one for so many of a small class.
    left_out_discount = 0.25  # On the price of one of a few values, where a ladder has to name the safe ones.
    max_listed = 10  # Categories in one test.
    max_declared = 60  # Values in a `one of` line.
    max_conditions = 1_000  # In one rule, where the user sets no limit.
    # The linear price of a comparison. Without a teacher it must also outweigh chance.
    price_taught, price_untaught, price_exact = 0.03, 2.0, 0.2
    chance_rows, chance_power, max_chance = 30_000, 1 / 3, 2.0  # Chance wins more on more rows, so that price grows.
    # It rises by up to this much where the teacher is unreliable, and where a few rows carry most of the weight.
    surcharge_taught, surcharge_untaught, surcharge_uneven = 0.8, 5.0, 0.4
    # The logarithmic price: the share of all rows that a list must win to grow e-fold.
    log_price, log_offset = 0.012, 2  # The offset keeps the first comparisons from being the dearest by far.
    log_price_rows, log_price_decay = 1_000, 1 / 2  # Past so many rows, the share falls as this power of their number.
    max_rows_per_error = 20  # Where one class has nearly all rows, the share is of at most so many for each other row.


class Search:
    rounds, first_stage_rounds = 3, 2
    defaults_tried = 3  # Default classes, under a limit on size.
    entry_discount = 0.75  # New rules often pay only once their neighbours have adapted.
    patience = 20  # Adding stops after this many failures in a row.
    removed_share = 0.25  # Of the rules, before each later round, to escape a local optimum.
    variation_batch = 24  # Tuned against one state of the list, whatever the number of threads.
    min_gain = 0.02  # What a change to a rule must gain, as a share of a comparison's price.
    optimism = 0.25  # Proposals assume that a better rule closes this share of the gap to full accuracy.
    boldness = 0.25  # Or, for a mean, that it is further from the default's by this share.
    # To meet a bound on size, the price rises as this power of the excess, and then by this step until the list fits.
    crowding_power, price_step = 2, 1.1
    bounded_rounds, refill_discount = 3, 0.5  # The list is then rebuilt so often, at this share of that price.
    min_standalone = 0.8  # A rule read alone misleads if it is less than this share as accurate as in its place.
    proposals, max_steps = 3, 30  # Changes tried at each step of tuning a rule, and the most steps.


class Classic:
    """Which of the classic method's rules pay."""

    price, max_rows = 0.4, 100_000  # The linear price of a test, and the most rows that judge.
    price_steps = (0, 0.3, 1, 1)  # The share of the prices in each pass over the list.


class ExactList:
    """The search for a list with no training error."""

    max_error = 0.02  # It runs only if the usual list errs on at most this share of the rows.
    rows_per_comparison = 25  # Its result is trusted only on so many rows.
    default_weight = 10  # On the default's rows, to keep out broad rules that would need exceptions.


class Teacher:
    min_trees, max_trees, rows_in_all = 12, 40, 300_000  # Trees of each kind. A large table gets fewer.
    randomised_share, boosted_share = 0.85, 0.6  # Of the rows that each tree sees.
    boosted_leaf = 3
    boosting_memory = 20  # A row's errors count as if there had been at most this many trees.
    features = 1.7  # Tried at each split, as a multiple of the square root of their number.
    ridge_rows = 4_000
    ridge_discount = 0.65  # Out-of-bag votes understate the trees, so the ridge model's share is scaled down.
    trial_share, required_lead = 1 / 4, 0.9  # On trial: the rows held out, and its loss as a share of the list's.
    reliable, rows_to_judge = 0.8, 500  # Below this reliability the surcharges begin, in full from so many rows.
    # The synthetic rows weigh this much for each real one at the typical error rate, and more on noisier labels.
    weight, typical_error, error_power = 4.0, 0.12, 0.7


class Relevance:
    """The test of whether a column matters."""

    predictions, max_cells, min_rows = 30_000, 2**22, 10  # For each of the teacher's trees.
    even_odds = 2.0  # A column that leads by so many standard errors is half in doubt.


class Ridge:
    """The teacher's kernel ridge model."""

    landmarks, max_indicators = 200, 300
    linear_weight, max_linear = 0.3, 500  # The linear part beside the kernel, left out past so many coordinates.
    penalties, sharpnesses = (0.01, 0.05, 0.25, 1.25, 6), (2, 3, 4, 6, 8, 12, 16)  # Chosen by leave-one-out.


class Synthetic:
    min_rows, per_real_row = 12_000, 3
    partner_distance = 30  # The most places between a row and its partner in a tree's order of leaves.
    swapped_share = 0.4  # Of the cells, taken from the partner.
    jitter = 0.35  # The noise on a number, as a share of the distance between the two.


class Estimates:
    """Of the probabilities that rules state."""

    prior_rows = 4.0  # Counts are shrunk as if a rule had this many more rows, as accurate as the whole list.
    taught_prior_rows = (2.0, 60.0)  # Or between so many, of the classes that the teacher expects there.
    overall_rows = 0.25  # And then also so many of the table's own mix, since a teacher can be too sure as well.
    min_stated = 0.05  # A class less likely than this is not listed.


class Boosting:
    """The teacher of lists that give a probability or a number."""

    learning_rate, max_depth, min_leaf, l2 = 0.1, 4, 20, 5.0
    row_share, feature_share = 0.5, 0.5  # That each tree sees, and that each split tries.
    max_trees, patience, stopping_share = 400, 12, 0.15  # It stops once so many trees have not helped on held-out rows.
    max_rows, max_rows_per_tree = 50_000, 20_000


class Ranking:
    max_rows, max_measured_rows = 25_000, 300_000  # In the search, and in the rates. Risky rows are drawn more often.
    label_share = 0.25  # A row's target is its true class by this share, and the teacher's probability by the rest.
    final_label_share = 0.5  # The same, for the probabilities that are printed.
    min_search_rows, synthetic_weight = 10_000, 1.0  # A smaller table is filled up with synthetic rows, of this weight.
    linear_price, log_price = 0.25, 0.0005  # In log loss, and as a share of the log loss of the base rate.
    page = 50  # The default bound on all conditions. About a fifth of them go to the rule for blanks.
    min_rows, min_evidence = 20, 0.5  # That a rule decides, and the log loss that it saves on the true classes.
    pool_trees, pool_depth, rounds = 16, 4, 2
    significance, false_discoveries = 0.01, 0.05  # The highest p-value of a column, and the bound on their share.
    independent_cuts = 40  # The best of a number's many cuts is about as good, by chance, as the best of so many tests.
    least_spread = 0.05  # Of a teacher's probabilities, as a share of that of true classes.
    small_table_share = 0.02  # On a small table, a value with this share of the rows has been met well enough.
    unknown_share = 0.01  # The most rows, for a column's blanks or its rare values, that the first rule takes.
    few_values = 8  # In a text column with no more, a test always names the values that it leaves out.


class Shapes:
    most_codes, values_per_code, code_gap = 4, 3, 0.9  # Of special codes. Nines must stand above a gap.
    many_values, spike = 10, 3.0  # A spike needs a column of more values, and so many times the rows of the next.
    few_rows = 20  # With fewer, learning has hardly met a value, or a blank.
    bands = 20
    lean = 0.02  # How far a column's AUC must be from a half to give it a direction.
    evidence = 8.0  # In log likelihood: for a turn, for a spike, or for a direction where there is no lean.
    turn_gain = 0.1  # What a turn must add, as a share of what one direction explains.
    arm_share = 0.06  # Of the rows, on each side of a turn.


class Scorecard:
    page = 50  # The default bound on all conditions, the cut-off included.
    odds, odds_at, doubled_by = 50.0, 600.0, 20.0
    most_cuts, max_rows = 126, 40_000  # Of a number, and in the search.
    label_share, final_label_share = 0.7, 0.7  # Above a ranking list's, since shapes smooth the lines already.
    linear_price, log_price = 0.6, 0.00003  # Of a condition: in log loss, and as a share of that of the base rate.
    # In conditions. A turn is where a number's points stop rising and start to fall, or the reverse.
    per_factor, per_extra_value, per_extra_digit, per_turn = 3.0, 0.25, 0.3, 2.0
    few_values = 16  # In a text column with more, a value costs more in proportion.
    per_pair = 3.0  # More, since among so many pairs of columns some look good by chance.
    min_rows, min_share, small_table_share = 20, 0.002, 0.02  # In each line. On a small table, the share will do.
    ridge = 2.0
    # For each round: how far it grows before it is cut back, as a multiple of the bound, and whether it seeks pairs.
    rounds = ((0.6, False), (1.0, True), (1.1, True))
    tries = 8  # Splits that are solved in full, before a round gives up.
    pairs, tries_per_pair, pair_columns = 60, 2, 20  # Proposed in a round, and the unused columns that may start one.
    rare_share = 0.005  # With more of its rows in rare values, a column's `otherwise` is for those alone.
    chance, distinct_cuts = 0.01, 25  # That noise passes a test of a column, and the tests that many cuts amount to.
    few_columns = 25  # In a table with more, that chance is smaller in proportion.
    least_step = 0.04  # In log odds, about a point. A smaller step may be lost in rounding.
    most_refitted_lines = 1_000
    newton_steps, longest_step, tolerance = 25, 2.0, 0.01


class Alerts:
    """Ranking to an alert rate."""

    slack, room = 0.05, 5  # The share by which it may be missed, and the conditions kept back for meeting it.
    # The search's extra reward is at the risk where so many times the alerts run out, or else at the highest cut.
    reach, highest_cut = 1.5, 0.9
    width, strength = 0.5, 1.0  # Of that reward: in log odds, and beside log loss. A stronger one costs AUC.
    unknown_share = 0.05  # The most of it, for a column's blanks or its rare values, that the first rule takes.
    rounding = 0.01  # The share of it that may change sides when a threshold on the value is rounded.
    tail = 0.05  # The lowest rules get no copies if those would, in all, catch less than this share of the value.
    splits, tries = 2, 8  # The most rules that are added to meet it, and the candidates for each.


class Tuning:
    """Fitting written rules to an alert rate."""

    held_out, least_rows = 0.25, 8  # The share of rows whose answers are kept back, and the fewest of each class.
    enough = 0.95  # Rules that use this share of their budget stay as they are.
    label_share = 0.25  # A row's risk is its true class by this share, and the teacher's probability by the rest.
    edit_price, least_cases = 0.004, 1.0  # What an edit must gain: a share of what the rules catch, and so many cases.
    cut_off_price = 1e-5  # The same share for a card, whose cut-off only has to be round where that costs nothing.
    # In moves of a threshold. Dropping is the cheapest, or a rule would be narrowed to nothing in its place.
    per_digit, per_value, new_condition, dropping = 0.4, 0.2, 1.5, 0.5
    safer, rationing = 0.8, 50.0  # A condition costs so much more, unless it lets off rows of this share of the risk.
    most_edits, most_excluded, value_rows = 3, 5, 10  # To a rule; values in a new test, and the rows that each needs.
    threshold_cuts, new_cuts = 100, 12  # The quantiles that are tried.
    least_lift = 1.5  # Spare budget goes only to rows that are this much riskier than the unflagged ones.
    aims = (1.0, 0.98, 0.95, 0.9, 0.8, 0.6, 0.3)  # The shares of the budget that a ladder flagged by value tries.
    price_steps, sweeps, filling_prices = 10, 3, (0.7, 0.0)  # The last are shares of the price that was found.


class AutoGoal:
    """When `--goal auto` ranks."""

    min_rare_rows = 50  # With fewer, no rate could be estimated.
    rare, uncommon = 0.1, 1 / 3  # It always ranks below the first share of the rarer class, and never from the second.
    min_errors_removed = 0.4  # Between them, it ranks if boosted trees would avoid fewer of the baseline's errors.
    max_rows = 8_000  # For those trees.


class Regression:
    """Regression lists."""

    max_rows = 40_000  # For the teacher and the search. A smaller table gets synthetic rows, of this weight:
    min_synthetic_rows, teacher_weight = 10_000, 2.0
    bins_by_width = 0.25  # A few far-out rows can hold much of the squared error.
    teacher_trees, rows_per_teacher_leaf = 30, 5_000
    # The price of a comparison: in rows' worth of the teacher's squared error, and at least this share of the variance.
    linear_price, least_price = 1.5, 1e-6
    # E-fold growth must gain so much R², times the teacher's RMSE as a share of the target's spread.
    log_price, log_offset = 0.04, 30
    least_oracle_noise = 0.1  # A model's answers look free of noise, but their details are no truer for that.
    pool_trees, pool_depth, rounds, min_rows = 6, 6, 2, 3
    prior_rows = 3  # A rule's error is shrunk towards the list's, as if it had this many more rows.

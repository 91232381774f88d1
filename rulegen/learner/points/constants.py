"""The constants of cards, each with its reason.

Gains and prices are in units of log-likelihood. They were set on the tables that
`benchmarks.cards` calls "tuned on", and checked on its others.
"""

POINTS_PER_LOGIT = 10.0  # with no scale asked for; whole points then cost no measurable AUC
MOST_ROWS = 100_000  # to choose bands on, which fix their points to well under one
MOST_ROUNDED_OFF = 0.1  # in log-odds: what a whole DEFAULT may put a kept probability out by
LEAST_SLOPE = 0.9  # of calibration; a smaller shortfall is only that of rounding
ROWS_FOR_A_SLOPE = 20  # of each class; with fewer complete rows, those with blanks count too
ROWS_FOR_A_COUNT = 100  # so many whole numbers, and no other, show that an input is an integer

# Cuts. Finer bins than these only give cuts that are less round.
BINS_PER_ROOT = 0.9  # times the root of the rows
BINS = 12, 48  # at least, and at most
# A cut between those bins is offered too if it gains so much, and so much more than they do.
SHARP_GAIN, SHARP_LEAD = 10.0, 4.0

# The smooth model.
SWEEPS = 6
# Of a trend, all its steps, a category, a stretch of the old points, and a blank or code.
FIRST_VARIANCES = 1.0, 0.3, 0.15, 0.15, 0.5
# How many coefficients' worth of evidence draw a variance towards the one above it: the table's
# towards those first ones, and an input's towards the table's.
TABLE_POOLING, INPUT_POOLING = 2.0, 1.0
JUMP_EVIDENCE = 3.0  # the log of the Bayes factor over which a step is a jump, and is not smoothed
TELLING_INPUTS = 15  # at most so many are expected to say something, until the rows have been seen
LEAST_EVIDENCE = -1.0  # the log of the Bayes factor under which an input is taken for noise

# Bands are fitted to a blend of that model and the labels. The labels' share grows with the share
# of the loss that the model explains, to this power, and is whole from `CLEAN_FIT` on.
LEAST_TRUST, TRUST_POWER, CLEAN_FIT = 0.15, 6, 0.85
RIDGE, LEAST_RIDGE = 0.5, 0.03  # a clean cut would be spread over several bands to dodge more
FINAL_RIDGE = 0.15  # once the bands are chosen; with less, a card that fits well is too sure

PRICE = 0.4  # of a line, up to 1,000 rows of two even classes; it is low as the blend has no noise
PRICE_GROWTH = 0.6  # it rises as the rows to this power, or a large table would never stop
ODDNESS_PRICE = 0.4  # the share that is added for each digit of a cut after its first
TURN_PRICE = 2.0  # added for a step against its input's trend
JOINT_PRICE = 3.0  # times that price, for a line that tests several inputs
JOINT_ROUNDS, JOINTS_PER_ROUND = 3, 4
KEPT_PRICE = 0.02  # times the price of a new cut, for one that people have already reviewed
REVISING_MARKUP = 3.0  # on new cuts in a card that is being revised

# No line is written unless one gains this much more than the best of all would by luck, or the
# inputs together do better than on so many copies of the table with random labels.
EVIDENCE, FLIPS = 3.0, 79

ROUNDS = 3  # of Newton's method, in which new bands may come
STRONG_EFFECT = 3.0  # in log-odds: after those rounds, a step this large stays
NEWTON_STEPS = 30
LONGEST_STEP = 3.0  # in log-odds: an undamped Newton step can diverge on a rare class
SETTLED = 0.1  # in log-odds: the next step would be under a tenth of a point
LINE_RIDGE = 0.01  # keeps the slope of a score that parts the classes finite
# Small points start from roundings that stretch the largest to these times the most.
STRETCHES = 0.6, 2.0, 16  # from, to, and how many
FINER_SIZES = (2, 4, 8)  # multiples of `size` to try for a card that would flag every row
CLEAR = 2.0  # standard errors, by which a category or a blank shows that it is out of place

"""The constants by which the default method is tuned, each with its reason.

None bears on what a rule means, only on which rules are found and how soon. Judge a change by
`benchmarks/accuracy.py`, on more than one `--fold-seed`.
"""

# Binning
CUT_SAMPLE = 30_000  # rows, enough to place 254 cuts
# A class with less than this part of an even share of the rows could hide inside one bin, so
# RARE_CUTS of a column's cuts are placed around its values.
HIDDEN_SHARE, RARE_CUTS = 0.01, 32

# Columns with many categories
FEW_CATEGORIES = 12  # with more, some list of them fits by luck, so they must show evidence first
PRIOR_ROWS = (0.5, 2, 8, 32, 128, 512)  # the rows' worth of pull towards the mean, to try
LIST_EVIDENCE = 3.0  # nats gained on held-out rows, which noise reaches about once in 50
COMMON_ROWS, COMMON_SHARE = 30, 0.005  # a category with this much is judged by itself
LIFT_LEVELS = 8  # strengths of a category, each half the last; a rare class needs the weak ones

# Evidence that there is anything to learn
FEWEST_TESTED = 30  # rows; hardly any pattern in fewer is significant
TREE_EVIDENCE = 2.0  # standard deviations by which the trees beat a default
RULE_EVIDENCE = 2.0  # nats beyond the size of the search, which noise reaches about once in 25
TREND_EVIDENCE = 2.5  # standard deviations of a chi-square, which noise passes about once in 50
DISTINCT_CUTS = 20  # neighbouring cuts are nearly the same test

# Repeated rows
COPY_SHARE = 0.02  # of a class's rows; fewer copies than this hardly flatter an estimate
CLASH_SHARE = 0.1  # if more of the equal rows than this differ in class, they are not copies
CHANCE_TWINS = 0.01  # nor if independent columns would give each row this many equal ones
NEAR_TWINS = 0.05  # nor if, for each repeat, this many rows agree in all cells but one

# Sampling
RARE_SHARE = 1 / 8  # of an even share: a rarer class is thinned less, or it would vanish
FEW_WEIGHTS = 100  # more than these are rounded, so that equal weights fill whole words
WEIGHT_STEPS = 4  # to a doubling, which keeps a rounded weight within a fifth of its own

# Growing and pruning
FOLDS = 5  # one of them validates each tree, and each estimate
FOLDS_AMONG_MANY = 3  # many trees can afford fewer rows each, and prune the better for it
EARLIER_STEPS = 1  # of pruning, offered besides its result, since the last drop may be luck
FEW_ROWS = 100  # a fifth of fewer prunes almost at random, so every step of pruning is offered
FEWEST_TREES, MOST_TREES = 6, 24  # small tables gain by more trees, and can afford them
ROWS_IN_ALL_TREES = 50_000
# The share of the columns that a node may choose from: many trees can afford to differ more.
COLUMNS_AMONG_MANY, COLUMNS_AMONG_FEW = 0.3, 0.5
# A tree gets all the rows up to the least, and then a part: more mostly deepen it into noise.
LEAST_ROWS_EACH, PART_EACH, MOST_ROWS_EACH = 40_000, 1 / 10, 500_000
SPLIT_SAMPLE, CLASS_SAMPLE = 1000, 200  # rows in all, and of each class, enough to choose a split
SORTING_CLASSES = 3  # of many classes, the largest few find a good subset of categories
CHOICE_CHARGE = 0.25  # per bit that names a split, or columns with many values win by luck
PILOT_ROWS = 2000  # for a first look at the error rate of a large table
# In standard deviations of a tree's errors. No rule below a node with fewer errors could stand
# out of the noise, so growing stops there.
NOISE_FLOOR = 0.15

# Synthetic rows
SYNTHETIC_BELOW = 6000  # real rows; more than these speak for themselves
SYNTHETIC_ROWS = 2000
SWAP_CHANCE = 0.25  # that a cell comes from another row: near the data, yet not on it
OWN_ROW_VOTE = 0.25  # for a tree that grew on the row copied, and may know it by heart
VOTE_LEVELS = 4  # of weight, by the margin of the vote; few, so that they fill whole words

# A rule's size is its number of conditions, and these parts of one for what else is read.
RULE_SIZE = 0.4
OR_MISSING_SIZE = 0.1
LISTED_BIT_SIZE = 0.05  # for each bit that it takes to name a further category in a list

# The price of a condition, in misclassified rows
DEVIATIONS = 0.47  # standard deviations of the errors that fall to one rule
CLASS_DISCOUNT = 1.3  # a power of the bits in a class: among many, a lucky guess is rarer
LEAST_PRICE = 0.3  # so that on clean data a rule of three conditions needs two rows
# Or this times the odds of an error, if that is more. More rules lower the price, which where most
# rows are errors would go on until each few rows had a rule.
ODDS_PRICE, LONGEST_ODDS = 0.4, 3.5
HIGH_PRICE = 2.0  # errors, above which it rises slowly: a small rule sees little of all the noise
MOST_PRICE_PER_ROW = 0.012  # or a tiny table could pay for no rule at all

# Selecting
RIVAL_DEFAULT = 0.08  # the share of the rows from which the second class is tried as the default
RIVAL_REACH = 3.0  # a default that is this many prices behind after one pass is given up
RIVAL_HANDICAP = 0.25  # prices added unless the default is the commonest class, which reads best
FIRST_ROWS, REFINING_ROWS = 1.5, 8  # times the rows of one tree; few rules can afford more rows
MOST_REFINING_ROWS = 1_000_000
PASSES = 3  # over the candidates; a fourth hardly ever moves a rule
CUT_REACH = 1 / 8  # of a column's bins: refining moves a cut no further, or else by two bins
MANY_RULES = 100  # with more rules than this, trying further defaults costs more than it gives
BATCH_WORDS, LEAST_BATCH = 8_000_000, 1500  # candidates come in batches, to bound the memory

# Revising, in prices of a condition
REMOVAL_HARM = 2.0  # an old rule goes only if it costs this much, since people have reviewed it
NEW_DEFAULT_PRICE = 5.0  # a new default changes what every rule is an exception to
PROMOTION_PRICE = 0.1  # for standing above more accurate old rules; it only breaks ties
LONGEST_GUARD = 6  # conditions that keep a new rule off PINNED ones; more would bury the rule
REVISING_BISECTIONS = 5  # of a class's weight under a bound; each is only a selection
# A class counts as lost if rules found it so many standard deviations more often than chance
# would, and less than this share of that is left.
FOUND_DEVIATIONS, LEAST_KEPT = 2.0, 0.5

# The textbook method
TEXTBOOK_FOLDS = 3  # a third of the rows validates, as in Mitchell's book
LIGHTEST_ROW = 0.01  # of the mean weight: lighter rows do not make a node impure by themselves

# Meeting a least recall or a greatest rate
FLAGGING_ROWS = 4  # times the rows of one tree; more than for accuracy, to place the bound well
FLAGGING_MARKUP = 2.0  # on the price: rules that chase the last few rows of a class miss new ones
WORTH_A_CONDITION = 0.035  # of the other rows: sparing them a false alarm always pays for one
FIRST_WEIGHT = 1 / 8  # of the class under a rate: so low that only very precise rules pay
MOST_DOUBLINGS = 24  # of that weight, by when one miss outweighs any table's false alarms
# Nats that the best cut at one end of a column must gain, which noise reaches about once in 100,
# or else this share of what the best column gains.
END_EVIDENCE, END_SHARE = 5.0, 0.5
BISECTIONS = 2  # between the last two weights; adjusting does the rest
ADJUSTMENTS, ADJUSTED_RULES = 6, 8  # single changes, and the rules whose cuts may move for each
WEIGHT_BISECTIONS = 5  # where each weight is a whole fit, and nothing is adjusted
MARGIN = 1.2  # standard errors by which a bound is beaten, times the root of the conditions fitted
MARGIN_WORTH = 0.4  # of the other rows: the most false alarms that a standard error of it may cost

# Threads
MOST_THREADS = 8  # there are no more trees than this on a large table
WORTH_THREADS = 3000  # cells; with fewer, handing work over takes longer than doing it
LONG_WORK = 200_000  # cells, from which one kernel may run for a noticeable time

# Estimating
ROWS_FOR_ONE_FOLD = 20_000  # a fifth of these gives an interval of about a point and a half

# Under max_inputs, each refit keeps this share of the inputs, since their importance shifts.
INPUTS_KEPT = 0.75

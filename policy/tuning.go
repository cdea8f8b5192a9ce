package policy

// TinyLFU's proportions. Spans of time are in rounds: a round is as many ticks
// of the clock as there are resident items.
const (
	// minRound keeps a cache of a few large items from forgetting at once.
	minRound = 64

	// missTicks is the time that passes when a key that had repeated misses,
	// where a hit takes one tick. The more such keys wait outside, the sooner
	// idle items give way.
	missTicks = 4

	// burstRounds is how long a hit in the window still belongs to the visit
	// before it.
	burstRounds = 0.25

	// halfLifeRounds is how often resident items' visits halve.
	halfLifeRounds = 16

	// horizonRounds bounds what an idle item's visits are worth: one that has
	// been silent for r rounds is rated at no more than horizonRounds ÷ r. An
	// item requested every r rounds gathers at most 2 × halfLifeRounds ÷ r
	// visits, so this is the lowest bound that spares one that keeps its pace.
	horizonRounds = 32

	// baseVisits lets size and cost rank items whose visits have aged to zero.
	baseVisits = 0.25

	// proofVisits breaks ties for a proven item, as an unproven one's second
	// visit may be the doorkeeper's mistake.
	proofVisits = 0.5

	// protectedShare is the part of main that protected may fill.
	protectedShare = 0.8

	// The window's target moves between these shares of the capacity.
	minWindowShare = 0.03
	maxWindowShare = 0.99

	// ghostReach is how much larger, as a share of the capacity, the window or
	// main is imagined when asking whether it would have kept a returning key.
	ghostReach = 0.2

	// A returning key moves the window's target by windowGain times its share
	// of what the cache saves, up to maxWindowStep.
	windowGain    = 2
	maxWindowStep = 0.05

	// regularVisits is the rating above any that two requests can earn.
	regularVisits = 3

	// settleSteps bounds the evictions that one repeat makes ahead of need.
	settleSteps = 4
)

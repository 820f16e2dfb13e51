package format

// Level is the version of a table item. It only rises. A release writes every item at its own level, reads those of all
// earlier levels, and refuses those of later ones. Package catalog has each level's migration.
type Level int64

// The levels. Each comment says what the release before would misread.
const (
	LevelOriginal     Level = iota + 1
	LevelSmallAppends       // appends and packs in the table, erasures, pushes, sources and a load's rules
	LevelSchemas            // schemas, lasting erasures, packs by column, and whatever else a feed asks of its writers

	CurrentLevel = LevelSchemas
)

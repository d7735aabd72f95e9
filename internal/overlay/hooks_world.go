package overlay

// worldHooks are the rows of the table that deal with files, pipes, the
// network and whatever else lies outside the process.
var worldHooks = []Hook{}

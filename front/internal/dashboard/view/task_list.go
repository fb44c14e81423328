package view

import (
	"slices"
	"strconv"
	"strings"

	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

const tasksPerPage = 50

// TaskList is the paginated result of a task search.
type TaskList struct {
	Search    string
	Show      string // a ticket status, "paused", or "" for all tasks
	Found     []api.Task
	pageIndex int // from 0
}

// FindTasks filters tasks by search and show. pageNumber counts from 1 and is clamped to the existing pages.
func FindTasks(tasks []api.Task, search, show string, pageNumber int) TaskList {
	substring := strings.ToLower(strings.TrimSpace(search))
	found := slices.DeleteFunc(slices.Clone(tasks), func(task api.Task) bool {
		text := task.Name
		if task.Registered {
			text += "\n" + task.Description
		}
		isShown := show == "" || show == "paused" && task.Paused || task.Counts[ticket.Status(show)] > 0
		return !isShown || !strings.Contains(strings.ToLower(text), substring)
	})
	lastPageIndex := max(len(found)-1, 0) / tasksPerPage
	return TaskList{Search: search, Show: show, Found: found, pageIndex: min(max(pageNumber, 1)-1, lastPageIndex)}
}

// Names returns the task names of all pages.
func (l TaskList) Names() []string {
	var names []string
	for _, task := range l.Found {
		names = append(names, task.Name)
	}
	return names
}

// IsFiltered reports whether Search or Show is set.
func (l TaskList) IsFiltered() bool { return l.Search != "" || l.Show != "" }

// FirstRowNumber returns the position in Found of the page's first row, counted from 1.
func (l TaskList) FirstRowNumber() int { return l.pageIndex*tasksPerPage + 1 }

// LastRowNumber returns the position in Found of the page's last row, counted from 1.
func (l TaskList) LastRowNumber() int { return min((l.pageIndex+1)*tasksPerPage, len(l.Found)) }

// Rows returns the tasks of the current page.
func (l TaskList) Rows() []api.Task { return l.Found[l.FirstRowNumber()-1 : l.LastRowNumber()] }

// PageURL returns the URL of the page at offset from the current one, or "" if it does not exist.
func (l TaskList) PageURL(offset int) string {
	pageIndex := l.pageIndex + offset
	if pageIndex < 0 || pageIndex*tasksPerPage >= len(l.Found) {
		return ""
	}
	return buildURL("", "search", l.Search, "show", l.Show, "page", strconv.Itoa(pageIndex+1))
}

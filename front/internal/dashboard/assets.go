package dashboard

import (
	"context"
	"fmt"
	"hash/crc32"
	"path"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
)

// NewAssetHandler returns the handler of one static file. Browsers revalidate it on every use,
// so an upgrade takes effect immediately.
func NewAssetHandler(fileName string) auth.HandlerFunc {
	return func(_ context.Context, r auth.Request) error {
		content, err := view.Assets.ReadFile("assets/" + fileName)
		if err != nil {
			return err
		}
		etag := fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(content))
		r.Set(fiber.HeaderETag, etag)
		r.Set(fiber.HeaderCacheControl, "no-cache")
		r.Set(fiber.HeaderXContentTypeOptions, "nosniff")
		if r.Get(fiber.HeaderIfNoneMatch) == etag {
			return r.SendStatus(fiber.StatusNotModified)
		}
		return r.Type(path.Ext(fileName), "utf-8").Send(content)
	}
}

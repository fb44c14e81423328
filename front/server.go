package front

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/conductor"
	"workaholic/front/internal/dashboard"
	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/metrics"
	"workaholic/front/internal/rest"
	"workaholic/front/internal/service"
	"workaholic/front/internal/workerapi"
	"workaholic/internal/api"
)

const (
	readTimeout    = time.Minute
	idleTimeout    = 2 * time.Minute // longer than that of clients and proxies, so that they close first
	drainTimeout   = 2 * time.Second
	maxHeaderBytes = 8 << 10
)

// unreadBodyKey marks a request whose body was rejected before its end.
type unreadBodyKey struct{}

// server connects the handlers to the HTTP server.
type server struct {
	ctx          context.Context // cancelled when the front starts to shut down
	authorizer   *auth.Authorizer
	certificates *certificateStore

	storesBlobsInS3 bool

	authenticatedBodyBudget   *httpapi.Budget
	signedBodyBudget          *httpapi.ClientBudget
	unauthenticatedBodyBudget *httpapi.ClientBudget
	clientStreamBudget        *httpapi.Budget
	workerStreamBudget        *httpapi.Budget
	responseBudget            *httpapi.Budget

	health    *healthHandler
	docs      *docsHandler
	rest      *rest.Handler
	conductor *conductor.Handler
	workerAPI *workerapi.Handler
	dashboard *dashboard.Handler
	metrics   *metrics.Handler
}

// configureLibraries sets process-wide options, which are not safe to change during a request.
var configureLibraries = sync.OnceFunc(func() {
	uuid.EnableRandPool()
	fasthttp.SetBodySizePoolLimit(httpapi.MaxPooledBufferBytes, httpapi.MaxPooledBufferBytes)
})

func newServer(ctx context.Context, options Options, listenAddress string) (*server, error) {
	configureLibraries()
	authorizer, err := auth.NewAuthorizer(options.Config.Front, listenAddress)
	if err != nil {
		return nil, err
	}
	certificate, err := options.Config.Front.TLS.Load()
	if err != nil {
		return nil, err
	}
	certificates := new(certificateStore)
	certificates.current.Store(certificate)
	q := options.Queue
	sharedService := service.New(q, options.History)
	return &server{
		ctx:          ctx,
		authorizer:   authorizer,
		certificates: certificates,
		health:       newHealthHandler(q),
		docs:         newDocsHandler(options.Version),
		rest:         rest.NewHandler(sharedService, q),
		conductor:    conductor.NewHandler(sharedService, q),
		workerAPI:    workerapi.NewHandler(q),
		dashboard:    dashboard.NewHandler(sharedService, q, authorizer, certificates.isEnabled()),
		metrics:      metrics.NewHandler(sharedService, q),

		storesBlobsInS3: options.Config.Storage.Bucket != "",

		authenticatedBodyBudget:   httpapi.NewBudget(authenticatedBodyBudgetBytes),
		signedBodyBudget:          httpapi.NewClientBudget(signedBodyBudgetBytes, signedBodyShareBytes),
		unauthenticatedBodyBudget: httpapi.NewClientBudget(unauthenticatedBodyBudgetBytes, unauthenticatedBodyShareBytes),
		clientStreamBudget:        httpapi.NewBudget(streamBudgetBytes),
		workerStreamBudget:        httpapi.NewBudget(streamBudgetBytes),
		responseBudget:            httpapi.NewBudget(responseBudgetBytes),
	}, nil
}

// newApp returns the HTTP server with all routes. It has no WriteTimeout, which would end the
// response of a client that follows a job's output.
func (s *server) newApp() *fiber.App {
	app := fiber.New(fiber.Config{
		BodyLimit:                    api.MaxBodyBytes,
		StreamRequestBody:            true, // readBody enforces the limit
		ReadBufferSize:               maxHeaderBytes,
		ReadTimeout:                  readTimeout,
		IdleTimeout:                  idleTimeout,
		DisablePreParseMultipartForm: true,
		DisableStartupMessage:        true,
		ErrorHandler:                 s.newErrorHandler(),
	})
	for _, route := range s.listRoutes() {
		handler := s.wrapRoute(route)
		app.Add(route.method, route.path, handler)
		if route.method == fiber.MethodGet {
			app.Head(route.path, handler)
		}
	}
	configureFastHTTP(app.Server())
	return app
}

// wrapRoute adds authorization and panic recovery to a route's handler. It is the only caller of handlers.
func (s *server) wrapRoute(route route) fiber.Handler {
	isPage := route.scopes.HasAny(auth.Page)
	isPublic := route.scopes.HasAny(auth.Public)
	queryParameters, validatesQuery := queryParametersByPath[route.path]
	mode := bodyModesByPath[route.path]
	handlerCtx := context.WithoutCancel(s.ctx)
	return func(c *fiber.Ctx) (err error) {
		r := auth.Request{Ctx: c, ServerContext: s.ctx, Authorizer: s.authorizer}
		defer func() {
			if r.ReleaseBody != nil {
				r.ReleaseBody()
			}
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
			if err != nil && isPage {
				err = dashboard.HandleError(r, err)
			}
		}()
		if isPage {
			dashboard.SetSecurityHeaders(r.Request)
		}
		stream, err := s.openBody(&r, route, mode)
		if stream != nil {
			defer stream.closeIfUnread(r)
		}
		if err != nil {
			return err
		}
		r.Principal, err = s.authorizer.Authorize(r.Request, route.scopes)
		if err != nil {
			return err
		}
		if validatesQuery {
			if err := validateQuery(r.Request, queryParameters); err != nil {
				return err
			}
		}
		if !isPublic {
			if err := s.health.waitForStart(); err != nil {
				return err
			}
		}
		if err := s.admitStream(&r, route, stream); err != nil {
			return err
		}
		return s.handleWithinBudget(handlerCtx, r, route)
	}
}

// configureFastHTTP sets what fiber.Config does not expose, and handles the requests that reach no route.
func configureFastHTTP(httpServer *fasthttp.Server) {
	httpServer.LazyRequestTime = true
	httpServer.CloseOnShutdown = true

	dispatch := httpServer.Handler
	handleParseError := httpServer.ErrorHandler
	httpServer.ErrorHandler = func(c *fasthttp.RequestCtx, err error) {
		handleParseError(c, err)
		respondAndDrain(c)
	}
	httpServer.Handler = func(c *fasthttp.RequestCtx) {
		if !slices.Contains(fiber.DefaultMethods, string(c.Method())) {
			handleParseError(c, fiber.ErrBadRequest) // fiber would respond in plain text, not JSON
			return
		}
		dispatch(c)
		if c.UserValue(unreadBodyKey{}) != nil {
			c.SetConnectionClose()
			c.HijackSetNoResponse(true)
			c.Hijack(func(net.Conn) {}) // closes the connection without a second response
			respondAndDrain(c)
		}
	}
}

// respondAndDrain sends the response to a partly read request, and discards the rest of that request.
// Closing the connection immediately would reset it, and a client that is still sending would never
// read the response.
func respondAndDrain(c *fasthttp.RequestCtx) {
	conn := c.Conn()
	halfCloser, ok := conn.(interface{ CloseWrite() error })
	if !ok {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(drainTimeout))
	c.SetConnectionClose()
	_, _ = c.Response.WriteTo(conn)
	_ = halfCloser.CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
}
